/* EVOLVE-BLOCK-START */
static const int GAPS[] = {512, 256, 128, 64, 32, 8, 2};
/* EVOLVE-BLOCK-END */
