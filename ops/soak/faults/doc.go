// Package faults holds tests that kill, pause and cut off three real servers while clients use them, and then have
// package history judge what the clients were told.
//
// "make test" has a short run, and "make soak" the long ones. The flag -seed chooses the faults and what clients ask for,
// though not how those interleave.
package faults
