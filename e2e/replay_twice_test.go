//go:build e2e && full

package e2e

import (
	"testing"

	"github.com/sqltime/sqltime/e2e/lab"
)

func TestReplayingTwiceListsNothing(t *testing.T) {
	eachServer(t, func(t *testing.T, flavor lab.Flavor) {
		s := startWithJobs(t, flavor)
		log := shop(t, s)
		run := func() string { return replayOn(t, s, log, "--speed", "max").dir }
		// Twenty tries, since ten would fail now and then at the very rate that is promised.
		const tries = 20
		listed := 0
		for range tries {
			if c, text := diffOf(t, run(), run()); len(c.Regressions)+len(c.Improvements) > 0 {
				listed++
				t.Log(text)
			}
		}
		if t.Logf("%d of %d tries listed a change", listed, tries); listed > tries/10 {
			t.Fail()
		}
	})
}
