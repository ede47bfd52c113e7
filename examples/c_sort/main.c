/* Sorts random permutations, and prints the mean number of comparisons. */
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 2000, ROUNDS = 20 };
static long comparisons;

void sort(int *items, int count);

int less(int a, int b) { return comparisons++, a < b; }

int main(void) {
    int items[COUNT];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++) {
            int j = rand() % (i + 1);
            items[i] = j < i ? items[j] : i;
            items[j] = i;
        }
        sort(items, COUNT);
        for (int i = 0; i < COUNT; i++)
            if (items[i] != i) return fputs("The result is not sorted.", stderr), 1;
    }
    printf("%f\n", (double)comparisons / ROUNDS);
}
