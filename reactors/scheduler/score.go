package scheduler

import (
	"math/rand/v2"
	"slices"
)

// maxScore is what the best possible node gets from one scorer.
const maxScore = 100

// scorer rates each node that fits from 0 to maxScore, or returns nil if it has no preference.
type scorer func(c *cluster, p *pod, fit []*node) []int64

// scorers have Kubernetes' weights, so that a manifest's preferences trade off as its author expects.
var scorers = []struct {
	rate   scorer
	weight int64
}{
	{scoreTaints, 3},
	{scoreNodeAffinity, 2},
	{scorePodAffinity, 2},
	{scoreSpread, 2},
	{scoreRoom, 1},
	{scoreBalance, 1},
}

// choose gives the node with the highest score, drawing among equals.
func (c *cluster) choose(p *pod, fit []*node, random *rand.Rand) *node {
	if len(fit) == 1 {
		return fit[0]
	}
	totals := make([]int64, len(fit))
	for _, s := range scorers {
		for i, score := range s.rate(c, p, fit) {
			totals[i] += s.weight * score
		}
	}
	highest, best := slices.Max(totals), make([]*node, 0, len(fit))
	for i, total := range totals {
		if total == highest {
			best = append(best, fit[i])
		}
	}
	return best[random.IntN(len(best))]
}

func rateEach(fit []*node, rate func(*node) int64) []int64 {
	scores := make([]int64, len(fit))
	for i, n := range fit {
		scores[i] = rate(n)
	}
	return scores
}

// stretch maps scores in place so that worst becomes 0 and best maxScore. Either may be the larger.
func stretch(scores []int64, worst, best int64) []int64 {
	if worst == best {
		return nil
	}
	for i, score := range scores {
		scores[i] = maxScore * (score - worst) / (best - worst)
	}
	return scores
}
