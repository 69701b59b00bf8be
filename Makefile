.PHONY: build demo test

build:
	go build -o bin/ ./cmd/estribo

# DEMO_PROMPT sets the request. DEMO_MODEL sets the model: PROVIDER/NAME, or "recorded".
demo: build
	@go run ./examples/quickstart

test:
	go test ./...
