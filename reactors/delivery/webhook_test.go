package delivery

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAReceiverThatNeverAnswersIsGivenUpOn(t *testing.T) {
	hung := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(hung.Close)
	r, err := newReceiver(hung.URL, secrets{}.signingSecret())
	if err != nil {
		t.Fatal(err)
	}
	r.client.Timeout /= 1000
	if err := r.post(t.Context(), "1", nil); err == nil || err.Error() != "no answer within 15ms" {
		t.Errorf("got %v", err)
	}
}
