# Where "make up" keeps the cluster and its history.
DATA_DIR ?= $(CURDIR)/.wake
# Where it writes the cluster's credentials. Wake's commands look here if KUBECONFIG is not set.
WAKE_KUBECONFIG ?= $(HOME)/.wake/kubeconfig
# More flags for "wake up", as in: make up WAKE_FLAGS="--pod-cidr 10.42.0.0/16"
WAKE_FLAGS ?=
PREFIX ?= /usr/local
# What "make package" builds for.
ARCHES ?= amd64 arm64
CACHE_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/wake

LINTER_VERSION := v2.15.0
LINTER_DIR := $(CACHE_DIR)/golangci-lint-$(LINTER_VERSION)
NATS_CLI_VERSION := v0.5.0
NATS_CLI_DIR := $(CACHE_DIR)/natscli-$(NATS_CLI_VERSION)
# The built-in kubectl has the version of its module: v0.37.2 is Kubernetes 1.37.2.
KUBECTL_VERSION := $(shell awk '$$1 == "k8s.io/kubectl" {sub(/^v0/, "v1", $$2); print $$2}' go.mod)
KUBECTL_STAMP := gitVersion=$(KUBECTL_VERSION) gitMajor=1 gitMinor=$(word 2,$(subst ., ,$(KUBECTL_VERSION))) gitCommit=
LINK_FLAGS := -s -w $(foreach package,component-base/version client-go/pkg/version,$(addprefix -X k8s.io/$(package).,$(KUBECTL_STAMP)))
RACE_PACKAGES := ./events/... ./projections/... ./reactors/loop/...

export DATA_DIR WAKE_KUBECONFIG WAKE_FLAGS
export CGO_ENABLED := 0
export PATH := $(PATH):/usr/local/go/bin:/usr/local/sbin:/usr/sbin:/sbin

.PHONY: build deps up down install package test soak lint bench help
.NOTPARALLEL:

build: ## Build bin/wake, one static binary
	@ops/scripts/deps build
	go build -ldflags "$(LINK_FLAGS)" -o bin/wake ./cmd/wake

deps: ## Install what is missing of containerd, runc, the CNI plugins and iptables
	@ops/scripts/deps build run

up: deps build ## Start a one-node cluster in the background, and deploy the example
	@ops/scripts/up

down: ## Stop the cluster and remove its containers, links, rules and mounts; keep its history
	@ops/scripts/down

install: build ## Copy the binary to PREFIX/bin
	@ops/scripts/install "$(DESTDIR)$(PREFIX)/bin"

package: ## Build a .deb and a tarball for each of ARCHES, in bin/packages
	@ops/scripts/deps build package
	for arch in $(ARCHES); do \
		GOOS=linux GOARCH=$$arch go build -ldflags "$(LINK_FLAGS)" -o bin/$$arch/wake ./cmd/wake && \
		ops/scripts/package bin/$$arch/wake $$arch bin/packages deb tar || exit; \
	done

test: build ## Run every test; those that need root run in namespaces of their own
	@ops/scripts/deps run test package
	test -x "$(NATS_CLI_DIR)/nats" || GOBIN="$(NATS_CLI_DIR)" go install github.com/nats-io/natscli/nats@$(NATS_CLI_VERSION)
	WAKE_BINARY="$(CURDIR)/bin/wake" NATS_BINARY="$(NATS_CLI_DIR)/nats" go test -count=1 -timeout=20m -exec "'$(CURDIR)/ops/scripts/as-root'" ./...
	CGO_ENABLED=1 go test -count=1 -timeout=20m -race $(RACE_PACKAGES)

soak: build ## Run the long tests, which break things on purpose
	@ops/scripts/deps run test package soak
	ops/soak/vm/make-image "$(CACHE_DIR)/debian"
	WAKE_BINARY="$(CURDIR)/bin/wake" WAKE_VM_IMAGE="$(CACHE_DIR)/debian" \
		go test -tags soak -count=1 -p 1 -v -timeout=2h -exec "'$(CURDIR)/ops/scripts/as-root'" ./ops/soak/...
	go test -count=1 -v -timeout=2h ./ops/simulation -run EverySeed -seeds 10000
	ops/scripts/fuzz 1m

lint: ## Run go vet and golangci-lint, and tsc and ESLint on the web page
	@ops/scripts/deps build lint
	ops/scripts/lint-page "$(CACHE_DIR)"
	go vet ./...
	test -x "$(LINTER_DIR)/golangci-lint" || \
		GOBIN="$(LINTER_DIR)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
	"$(LINTER_DIR)/golangci-lint" run

bench: ## Measure writes, long histories, overload, and many Services, watchers and nodes
	@ops/scripts/deps build
	go test -run='^$$' -bench=. -benchtime=50x -timeout=2h ./ops/bench
	go test -run='^$$' -bench=. -benchtime=50x -timeout=3h -exec "'$(CURDIR)/ops/scripts/as-root'" ./ops/bench/history
	go test -run='^$$' -bench=. -benchtime=50x -exec "'$(CURDIR)/ops/scripts/as-root'" ./agent/routing
	go test -run='^$$' -bench=. -benchtime=1x -exec "'$(CURDIR)/ops/scripts/as-root'" ./ops/bench/load
	go test -run='^$$' -bench=. -benchtime=1x -timeout=3h -v -exec "'$(CURDIR)/ops/scripts/as-root'" ./ops/bench/scale

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-8s %s\n", $$1, $$2}' Makefile
