// A little of all that C has, for mutating its IR.
#include <stdarg.h>
#include <stdatomic.h>

enum colour { RED, GREEN = 5 };
typedef struct node { struct node *next; union { float weight; int count; }; unsigned flags : 3; enum colour colour; } node;
struct big { long words[5]; };

static const char *const names[] = {"red", "green"};
_Thread_local int depth;
_Atomic int visits;
extern int report(const char *, ...) __attribute__((weak));
extern struct big grow(struct big);

int total(int count, ...) {
    va_list list;
    va_start(list, count);
    int sum = 0;
    while (count--) sum += va_arg(list, int);
    va_end(list);
    return sum;
}

float walk(node *restrict at, struct big seed) {
    float sum = grow(seed).words[1];
    for (; at; at = at->next, depth++) {
        switch (at->flags) {
        case 1: sum += at->weight; break;
        case 4: goto done;
        default: if (report) report("%s", names[at->colour == GREEN]);
        }
        atomic_fetch_add(&visits, 1);
    }
done:
    __asm__ volatile("" : "+m"(depth) : "r"(at) : "memory");
    return __builtin_fabsf(sum);
}
