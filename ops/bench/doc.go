// Package bench holds Wake's benchmarks, which `make bench` runs. docs/performance.md has their figures.
package bench
