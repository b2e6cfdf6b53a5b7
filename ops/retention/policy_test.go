package retention

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAPolicyIsAnAgeOrASize(t *testing.T) {
	for text, want := range map[string]Policy{
		"": {}, "forever": {}, "90d": {Age: 90 * 24 * time.Hour}, "1h30m": {Age: 90 * time.Minute}, "10m": {Age: 10 * time.Minute},
		"20GiB": {Size: 20 << 30}, "1.5Gi": {Size: 3 << 29}, "500MB": {Size: 500e6}, "10M": {Size: 10e6}, "100KB": {Size: 100e3},
	} {
		if got, err := ParsePolicy(text); err != nil || got != want {
			t.Errorf("%q gives %+v (%v), want %+v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"30": "not an age", "1y": "not an age", "20gb": "not an age", "-1d": "not an age", "9999999d": "not an age", "1e99Gi": "not an age",
		"0": "too little", "0d": "too little", "-5h": "too little", "0GiB": "too little", "1KiB": "too little",
	} {
		if got, err := ParsePolicy(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %+v and %v, want %s", text, got, err, want)
		}
	}
}
