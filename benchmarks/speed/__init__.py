"""What the benchmarks of speed and faults share: one workload, the peers set up for it, and process trees."""
