package main

import (
	"math"
	"slices"
)

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// interval is a 95% confidence interval of the median, from order statistics, which assume no distribution.
func interval(values []float64) (low, high float64) {
	sorted, n := slices.Sorted(slices.Values(values)), float64(len(values))
	rank := max(int((n-1.96*math.Sqrt(n))/2+0.5)-1, 0)
	return sorted[rank], sorted[len(sorted)-1-rank]
}
