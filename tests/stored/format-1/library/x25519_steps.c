/* X25519 in short steps. Part of limbsmith's runtime.
 * SPDX-License-Identifier: 0BSD
 *
 * This file only counts the steps, which is public. Everything that computes on a secret is generated code.
 */
#include "limbsmith.h"

void ls_x25519_ladder_begin(uint32_t *numbers, const uint8_t secret[32], const uint8_t peer[32]);
void ls_x25519_ladder_climb(uint32_t *numbers, int bit);
void ls_x25519_ladder_prepare(uint32_t *numbers);
void ls_x25519_ladder_invert(uint32_t *numbers);
int ls_x25519_ladder_end(uint32_t *numbers, uint8_t shared[32]);

enum { BITS_AT_ONCE = 5, CLIMBS = 255 / BITS_AT_ONCE, INVERTS = 6, STEPS = CLIMBS + 1 + INVERTS };

/* `progress` is this mark plus the steps that are left. Any other value is a state that is not running. */
#define RUNNING UINT32_C(0x25519000)

void ls_x25519_start(ls_x25519_state *state, const uint8_t secret[32], const uint8_t peer[32])
{
    state->progress = RUNNING + STEPS;
    ls_x25519_ladder_begin(state->numbers, secret, peer);
}

int ls_x25519_step(ls_x25519_state *state)
{
    uint32_t after = state->progress - RUNNING - 1;
    int left;

    /* The index of a bit comes from here, so this check keeps a damaged state from steering an address. */
    if (after >= STEPS) {
        return 0;
    }
    state->progress--;
    left = (int)after;
    if (left > INVERTS) {
        ls_x25519_ladder_climb(state->numbers, (left - INVERTS) * BITS_AT_ONCE - 1);
    } else if (left == INVERTS) {
        ls_x25519_ladder_prepare(state->numbers);
    } else {
        ls_x25519_ladder_invert(state->numbers);
    }
    return (int)(state->progress - RUNNING);
}

int ls_x25519_finish(ls_x25519_state *state, uint8_t shared[32])
{
    while (ls_x25519_step(state) > 0) {
    }
    if (state->progress != RUNNING) {
        /* This wipes the numbers. The call below then finds the result zero, which it refuses. */
        (void)ls_x25519_ladder_end(state->numbers, shared);
    }
    state->progress = 0;
    return ls_x25519_ladder_end(state->numbers, shared);
}
