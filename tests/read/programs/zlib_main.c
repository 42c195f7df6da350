/* Compresses some text at each level, and checks that it comes back. */
#include <stdio.h>
#include <string.h>

#include "zlib.h"

static unsigned char text[200000], packed[250000], back[200000];

int main(void) {
    unsigned state = 1;
    for (size_t at = 0; at < sizeof text; at++) {
        state = state * 1103515245 + 12345;
        text[at] = at > 300 && state >> 30 ? text[at - 257] : 'a' + (state >> 16) % 20;
    }
    for (int level = 0; level <= 9; level++) {
        uLongf size = sizeof packed, restored = sizeof back;
        int failed = compress2(packed, &size, text, sizeof text, level) ||
                     uncompress(back, &restored, packed, size) || memcmp(text, back, sizeof text);
        printf("%d %d %lu %lx %lx\n", level, failed, size, crc32(0, packed, size), adler32(1, back, restored));
    }
    return 0;
}
