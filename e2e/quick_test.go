//go:build e2e && !full

package e2e

// full is set by the build tag of that name, as `make test-full` does.
const full = false
