.PHONY: build demo test

build:
	go build -o bin/ ./cmd/estribo ./examples/giftgenius

# DEMO_PROMPT sets the request. DEMO_MODEL sets the model: PROVIDER/NAME, or "recorded".
demo: build
	@go run ./internal/demo/gifts

test:
	go test ./...
