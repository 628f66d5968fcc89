"""Speed and memory, each as a ratio or a bound within one run. Run `python -m benchmarks`."""
