package live

import (
	"runtime"
	"time"
)

// Each time that we wake, we take a CPU from the server and disturb its scheduling, which costs it more than our
// work does. So under a steady load we come seldom and on one thread, and only a filling buffer hurries us.
const (
	shortestPause = 2 * time.Millisecond
	idlePause     = 20 * time.Millisecond // a load may start at any moment, and be of any size
	longestPause  = 100 * time.Millisecond

	idleFill, aimedFill, alarmingFill = 0.01, 0.2, 0.45
)

// pace decides how long to sleep between drains.
type pace struct {
	pause     time.Duration
	oneThread bool
}

// next takes how full the buffer was after the last pause.
func (p *pace) next(fill float64) time.Duration {
	if fill < idleFill {
		p.pause = idlePause
	} else {
		p.pause = min(max(time.Duration(float64(p.pause)*min(aimedFill/fill, 1.5)), shortestPause), longestPause)
	}
	if fill > alarmingFill && p.pause < idlePause {
		p.useOneThread(false)
	}
	return p.pause
}

func (p *pace) useOneThread(one bool) {
	switch {
	case one == p.oneThread:
	case one:
		runtime.GOMAXPROCS(1)
	default:
		runtime.SetDefaultGOMAXPROCS()
	}
	p.oneThread = one
}
