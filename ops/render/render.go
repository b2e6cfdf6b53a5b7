// Package render puts the answers of Wake's routes into words for people, a file an answer.
package render
