#include "gaps.h"

int less(int a, int b);

static void pass(int *items, int count, int gap) {
    for (int i = gap; i < count; i++) {
        int item = items[i], j = i;
        for (; j >= gap && less(item, items[j - gap]); j -= gap) items[j] = items[j - gap];
        items[j] = item;
    }
}

void sort(int *items, int count) {
    /* EVOLVE-BLOCK-START */
    for (const int *gap = GAPS; gap < GAPS + sizeof GAPS / sizeof *GAPS; gap++) pass(items, count, *gap);
    /* EVOLVE-BLOCK-END */
    pass(items, count, 1);
}
