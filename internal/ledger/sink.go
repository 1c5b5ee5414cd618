package ledger

import "time"

// Sink receives what a source observed. Statements come roughly in the order in which they ended, each before
// its waits and samples. An argument is valid only during the call, but the Query and Connection values and
// the strings and slices that it refers to are never changed and may be kept.
type Sink interface {
	Statement(*Statement)
	Wait(*Wait)
	Sample(*Sample)
	// Connection announces a connection that closed. Open ones are known through their statements.
	Connection(*Connection)
}

// Tee passes everything to each of its sinks.
type Tee []Sink

// Statement implements Sink.
func (t Tee) Statement(s *Statement) {
	for _, sink := range t {
		sink.Statement(s)
	}
}

// Wait implements Sink.
func (t Tee) Wait(w *Wait) {
	for _, sink := range t {
		sink.Wait(w)
	}
}

// Sample implements Sink.
func (t Tee) Sample(s *Sample) {
	for _, sink := range t {
		sink.Sample(s)
	}
}

// Connection implements Sink.
func (t Tee) Connection(c *Connection) {
	for _, sink := range t {
		sink.Connection(c)
	}
}

// Facts is what is known of an input as a whole. A recording keeps it in its manifest.
type Facts struct {
	Started    time.Time `json:"started"`
	Ended      time.Time `json:"ended"`
	Host       Host      `json:"host"`
	Processes  []Process `json:"processes"`
	LostEvents int64     `json:"lost_events"`
	Warnings   []string  `json:"warnings"`
}

// Host describes the machine that was recorded.
type Host struct {
	Name   string `json:"name"`
	Kernel string `json:"kernel"`
	CPUs   int    `json:"cpus"`
}

// Process describes a traced process.
type Process struct {
	PID     int    `json:"pid"`
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`      // of a server, if a login showed it
	CPUs    string `json:"cpus_allowed,omitempty"` // its affinity, if that is narrower than the host
}
