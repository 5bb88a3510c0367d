/* X25519 of RFC 7748. Part of limbsmith's runtime.
 * SPDX-License-Identifier: 0BSD
 *
 * Only pointers pass through this file. Everything that computes on a secret is generated code.
 */
#include "limbsmith.h"

int ls_x25519_ladder(uint8_t shared[32], const uint8_t secret[32], const uint8_t peer[32]);

int ls_x25519(uint8_t shared[32], const uint8_t secret[32], const uint8_t peer[32])
{
    return ls_x25519_ladder(shared, secret, peer);
}
