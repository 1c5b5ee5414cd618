//go:build e2e && full

package e2e

// full adds the slow suites and the other servers.
const full = true
