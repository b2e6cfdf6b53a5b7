// Package ui tests the page of `wake ui` in headless Chromium, against the real binary and real pods.
package ui
