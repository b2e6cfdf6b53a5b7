// Package load tests and measures a server that has more requests than it can take, or a great many watchers.
package load
