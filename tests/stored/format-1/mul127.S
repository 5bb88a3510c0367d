// A kernel that limbsmith did not generate: r = a*b modulo 2^127 - 1. It has a loop, a helper and no hints.
//     limbsmith verify examples/mul127.S --contract examples/mul127.toml
// SPDX-License-Identifier: 0BSD

    .syntax unified
    .thumb
    .text

// void mul127(uint32_t r[4], const uint32_t a[4], const uint32_t b[4]);
    .global mul127
    .type mul127, %function
mul127:
    push    {r0, r4-r11, lr}
    sub     sp, #16                     // for the low half of the product
    ldm     r1, {r8-r11}
    mov     r0, sp
    add     r12, r2, #16
    movs    r4, #0
    movs    r5, #0
    movs    r6, #0
    movs    r7, #0
1:  ldr     r3, [r2], #4                // one row for each word of b
    movs    r1, #0
    umaal   r4, r1, r8, r3
    str     r4, [r0], #4
    umaal   r1, r5, r9, r3
    mov     r4, r1
    umaal   r5, r6, r10, r3
    umaal   r6, r7, r11, r3
    cmp     r2, r12
    bne     1b
    pop     {r0-r3}
    bl      fold127
    pop     {r12}
    stm     r12, {r0-r3}
    pop     {r4-r11, pc}
    .size mul127, . - mul127

// Takes a number below 2^254 in r0-r7, and leaves a congruent one below 2^127 in r0-r3.
    .type fold127, %function
fold127:
    lsls    r8, r3, #1                  // bit 127 goes to the carry
    bfc     r3, #31, #1
    adcs    r4, r4                      // r4-r7 = the bits from 127 up, which weigh 1 modulo p
    adcs    r5, r5
    adcs    r6, r6
    adcs    r7, r7
    adds    r0, r4
    adcs    r1, r5
    adcs    r2, r6
    adcs    r3, r7
    adds    r0, r0, r3, lsr #31         // once more, for the bit that the sum may have gained
    bfc     r3, #31, #1
    adcs    r1, r1, #0
    adcs    r2, r2, #0
    adc     r3, r3, #0
    bx      lr
    .size fold127, . - fold127
