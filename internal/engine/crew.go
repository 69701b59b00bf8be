package engine

// crew runs a driver's tasks on goroutines that it keeps until the drive ends. A new goroutine for each task
// would grow its stack again at every step, which was a tenth of a step's CPU.
type crew struct {
	tasks     chan func()
	dismissed chan struct{}
}

func newCrew() crew { return crew{make(chan func()), make(chan struct{})} }

// start never waits: with nobody idle, the crew grows.
func (c crew) start(task func()) {
	select {
	case c.tasks <- task:
	default:
		go c.work(task)
	}
}

func (c crew) work(task func()) {
	for {
		task()
		select {
		case task = <-c.tasks:
		case <-c.dismissed:
			return
		}
	}
}
