package store_test

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/apis/example"
	examplev1 "k8s.io/apiserver/pkg/apis/example/v1"
	"k8s.io/apiserver/pkg/storage"
	contract "k8s.io/apiserver/pkg/storage/testing"
	"k8s.io/apiserver/pkg/storage/value"

	"wake/reactors/apiserver/store"
	"wake/reactors/apiserver/store/storetest"
	"wake/schemas/kind"
)

// Upstream's tests that are left out, and why:
//
//	CreateWithTTL, GuaranteedUpdateWithTTL     Nothing in Wake expires.
//	CompactRevision,                           Wake does not compact, so no continue token is ever too old.
//	ListInconsistentContinuation
//	GuaranteedUpdateChecksStoredData,          They alter stored bytes through etcd's value transformer. Wake has none: it
//	TransformationFailure, WatchError,         proves that an object decodes before appending it, and checks every byte
//	WatchErrorIsBlockingFurtherEvents          against the hash chain.
//	DeleteExpectedTransformOrDecodeError,
//	DeleteWithConflictAndMissingExpected…,     They test the unsafe deletion of, and lists over, objects that are corrupt.
//	DeleteWithSuggestionAndMissingExpected…,   In Wake, corruption stops the server.
//	GetListWith(out)ErrorAggregation,
//	WatchWithUnsafeDelete
//	KeySchema                                  It stores an object under the bare key /pods/, and every event needs a name.
//	Stats                                      It expects an object's size in protobuf, and is otherwise a count: see TestStats.
//	OptionalTestProgressNotify                 It is etcd's way to feed the watch cache, which Wake lacks.
//	WatchInitializationSignal                  It is for API priority and fairness, which Wake lacks.
func TestUpstreamContract(t *testing.T) {
	type suite = func(context.Context, *testing.T, storage.Interface)
	tests := map[string]suite{
		"Create": func(ctx context.Context, t *testing.T, s storage.Interface) {
			contract.RunTestCreate(ctx, t, s, readsBack(s))
		},
		"GuaranteedUpdate": func(ctx context.Context, t *testing.T, s storage.Interface) {
			contract.RunTestGuaranteedUpdate(ctx, t, s.(attributed), readsBack(s))
		},
		"ListResourceVersionMatch": func(ctx context.Context, t *testing.T, s storage.Interface) {
			contract.RunTestListResourceVersionMatch(ctx, t, s.(attributed))
		},
		"CreateWithKeyExist":                         contract.RunTestCreateWithKeyExist,
		"Get":                                        contract.RunTestGet,
		"UnconditionalDelete":                        contract.RunTestUnconditionalDelete,
		"ConditionalDelete":                          contract.RunTestConditionalDelete,
		"DeleteWithSuggestion":                       contract.RunTestDeleteWithSuggestion,
		"DeleteWithSuggestionAndConflict":            contract.RunTestDeleteWithSuggestionAndConflict,
		"DeleteWithConflict":                         contract.RunTestDeleteWithConflict,
		"DeleteWithSuggestionOfDeletedObject":        contract.RunTestDeleteWithSuggestionOfDeletedObject,
		"ValidateDeletionWithSuggestion":             contract.RunTestValidateDeletionWithSuggestion,
		"ValidateDeletionWithOnlySuggestionValid":    contract.RunTestValidateDeletionWithOnlySuggestionValid,
		"PreconditionalDeleteWithSuggestion":         contract.RunTestPreconditionalDeleteWithSuggestion,
		"PreconditionalDeleteWithOnlySuggestionPass": contract.RunTestPreconditionalDeleteWithOnlySuggestionPass,
		"GuaranteedUpdateWithConflict":               contract.RunTestGuaranteedUpdateWithConflict,
		"GuaranteedUpdateWithSuggestionAndConflict":  contract.RunTestGuaranteedUpdateWithSuggestionAndConflict,
		"GetListRecursivePrefix":                     contract.RunTestGetListRecursivePrefix,
		"ListPaging":                                 contract.RunTestListPaging,
		"NamespaceScopedList":                        contract.RunTestNamespaceScopedList,
		"Watch":                                      contract.RunTestWatch,
		"DeleteTriggerWatch":                         contract.RunTestDeleteTriggerWatch,
		"WatchFromNonZero":                           contract.RunTestWatchFromNonZero,
		"DelayedWatchDelivery":                       contract.RunTestDelayedWatchDelivery,
		"WatchContextCancel":                         contract.RunTestWatchContextCancel,
		"WatcherTimeout":                             contract.RunTestWatcherTimeout,
		"WatchDeleteEventObjectHaveLatestRV":         contract.RunTestWatchDeleteEventObjectHaveLatestRV,
		"ClusterScopedWatch":                         contract.RunTestClusterScopedWatch,
		"NamespaceScopedWatch":                       contract.RunTestNamespaceScopedWatch,
		"WatchBookmarksWithCorrectResourceVersion":   contract.RunTestOptionalWatchBookmarksWithCorrectResourceVersion,
		"SendInitialEventsBackwardCompatibility":     contract.RunSendInitialEventsBackwardCompatibility,
		"WatchSemantics":                             contract.RunWatchSemantics,
		"WatchSemanticInitialEventsExtended":         contract.RunWatchSemanticInitialEventsExtended,
		"WatchListMatchSingle":                       contract.RunWatchListMatchSingle,
		"List": func(ctx context.Context, t *testing.T, s storage.Interface) {
			c := &compacted{Interface: s}
			contract.RunTestList(ctx, t, c, c.compact, false, nil)
		},
		"ConsistentList": func(ctx context.Context, t *testing.T, s storage.Interface) {
			contract.RunTestConsistentList(ctx, t, s, appendElsewhere, false, true, false)
		},
		"GetListNonRecursive": func(ctx context.Context, t *testing.T, s storage.Interface) {
			contract.RunTestGetListNonRecursive(ctx, t, appendElsewhere, s)
		},
		// The nil arguments would count calls to etcd, and compact it.
		"ListContinuation": func(ctx context.Context, t *testing.T, s storage.Interface) {
			contract.RunTestListContinuation(ctx, t, s, nil)
		},
		"ListPaginationRareObject": func(ctx context.Context, t *testing.T, s storage.Interface) {
			contract.RunTestListPaginationRareObject(ctx, t, s, nil)
		},
		"ListContinuationWithFilter": func(ctx context.Context, t *testing.T, s storage.Interface) {
			contract.RunTestListContinuationWithFilter(ctx, t, s, nil)
		},
		"WatchFromZero": func(ctx context.Context, t *testing.T, s storage.Interface) {
			contract.RunTestWatchFromZero(ctx, t, s, nil)
		},
		"WatchDispatchBookmarkEvents": func(ctx context.Context, t *testing.T, s storage.Interface) {
			contract.RunTestWatchDispatchBookmarkEvents(ctx, t, s, true)
		},
	}
	for name, run := range tests {
		t.Run(name, func(t *testing.T) {
			codec := &exampleCodec{}
			pods, others := codec.kind("pods"), codec.kind("others")
			s := storetest.Start(t, t.TempDir(), kind.NewCatalog(pods, others))
			if name == "WatchDispatchBookmarkEvents" || name == "WatchBookmarksWithCorrectResourceVersion" {
				s.BookmarkEvery = 200 * time.Millisecond
			}
			ctx := context.WithValue(store.WithOrigin(t.Context(), &store.Origin{Actor: "test"}), othersKey{}, s.For(others))
			run(ctx, t, attributed{s.For(pods), codec})
		})
	}
}

// exampleCodec stores upstream's test type, which is an internal one, as its v1.
type exampleCodec struct {
	// changed makes every object encode differently from how it was stored, as a new field in a Go type would.
	changed atomic.Bool
}

func (c *exampleCodec) kind(plural string) *kind.Kind {
	names := kind.Names{GVK: schema.GroupVersionKind{Version: "v1", Kind: "Pod"}, Plural: plural, Namespaced: true}
	k := kind.Define[example.PodList](kind.Definition[*example.Pod]{Names: names}).Kind
	k.Encode = func(obj kind.Object) ([]byte, error) {
		var pod examplev1.Pod
		if err := examplev1.Convert_example_Pod_To_v1_Pod(obj.(*example.Pod), &pod, nil); err != nil {
			return nil, err
		}
		if c.changed.Load() {
			pod.Kind = "Pod"
		}
		return json.Marshal(&pod)
	}
	k.Decode = func(data []byte) (kind.Object, error) {
		var stored examplev1.Pod
		pod := &example.Pod{}
		return pod, errors.Join(json.Unmarshal(data, &stored), examplev1.Convert_v1_Pod_To_example_Pod(&stored, pod, nil))
	}
	return k
}

// UpdatePrefixTransformer maps etcd's stale value, which must be written again though it has not changed, to Wake's.
func (c *exampleCodec) UpdatePrefixTransformer(modify contract.PrefixTransformerModifier) func() {
	if prefixed, ok := modify(contract.NewPrefixTransformer(nil, false)).(*contract.PrefixTransformer); ok {
		_, stale, _ := prefixed.TransformFromStorage(context.Background(), nil, value.DefaultContext(""))
		c.changed.Store(stale)
	}
	return func() { c.changed.Store(false) }
}

func readsBack(s storage.Interface) contract.KeyValidation {
	return func(ctx context.Context, t *testing.T, key string) {
		if err := s.Get(ctx, key, storage.GetOptions{}, &example.Pod{}); err != nil {
			t.Errorf("reading %s back: %v", key, err)
		}
	}
}

type othersKey struct{}

// appendElsewhere moves the log on without touching a pod.
func appendElsewhere(ctx context.Context, t *testing.T) int64 {
	var out example.Pod
	name := strconv.FormatInt(time.Now().UnixNano(), 36)
	err := ctx.Value(othersKey{}).(storage.Interface).Create(ctx, "/others/a/"+name, &example.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}, &out, 0)
	if err != nil {
		t.Fatal(err)
	}
	seq, _ := strconv.ParseInt(out.ResourceVersion, 10, 64)
	return seq
}

// attributed gives an origin to the writes that upstream makes with a context of its own.
type attributed struct {
	storage.Interface
	*exampleCodec
}

func (a attributed) Create(ctx context.Context, key string, obj, out runtime.Object, ttl uint64) error {
	return a.Interface.Create(store.WithOrigin(ctx, &store.Origin{Actor: "test"}), key, obj, out, ttl)
}

// compacted stands in for compaction, on which RunTestList insists. The few of its cases that
// expect "too old" therefore test only this type; all the others reach the store.
type compacted struct {
	storage.Interface
	oldest int64
}

func (c *compacted) compact(ctx context.Context, t *testing.T, resourceVersion string) {
	c.oldest, _ = strconv.ParseInt(resourceVersion, 10, 64)
	appendElsewhere(ctx, t)
}

func (c *compacted) GetList(ctx context.Context, key string, opts storage.ListOptions, list runtime.Object) error {
	if at, from, err := storage.ValidateListOptions(key, c.Versioner(), opts); err == nil && at > 0 && at < c.oldest {
		if from != "" {
			return apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result")
		}
		return apierrors.NewResourceExpired("The resourceVersion for the provided list is too old")
	}
	return c.Interface.GetList(ctx, key, opts, list)
}
