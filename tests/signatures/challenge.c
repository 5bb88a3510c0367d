/* Verifies with challenges that no hash would give. It includes the runtime, to start behind the hash.
 * Each input is a signature, a key and a challenge, and each output a verdict. */
#include <stdio.h>

#include RUNTIME

int main(void)
{
    uint8_t input[3 * ENCODED + BYTES];
    VERIFIER state;

    while (fread(input, sizeof input, 1, stdin) == 1) {
        verify_begin(&state, input, input + 2 * ENCODED);
        copy(state.challenge, input + 3 * ENCODED, BYTES);
        state.stage = begin_shortening(&state);
        putchar(verify_final(&state) == 0);
    }
    return 0;
}
