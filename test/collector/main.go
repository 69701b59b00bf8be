// Collector runs the OpenTelemetry Collector's own OTLP receiver for the telemetry tests. It listens on a free
// loopback port, prints its URL, passes all that it accepts on to the URL in its argument, and ends with its
// standard input. It is a module of its own, to keep the Collector out of Estribo's dependencies.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: collector URL")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, next string) error {
	// The receiver does not say which port it got, so one is found for it.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address, factory := free.Addr().String(), otlpreceiver.NewFactory()
	config, settings := factory.CreateDefaultConfig(), receivertest.NewNopSettings(factory.Type())
	errConfig := confmap.NewFromStringMap(map[string]any{"protocols::http::endpoint": address}).Unmarshal(config)
	traces, errTraces := consumer.NewTraces(func(_ context.Context, data ptrace.Traces) error {
		body, err := new(ptrace.ProtoMarshaler).MarshalTraces(data)
		return errors.Join(err, post(next+"/v1/traces", body))
	})
	metrics, errMetrics := consumer.NewMetrics(func(_ context.Context, data pmetric.Metrics) error {
		body, err := new(pmetric.ProtoMarshaler).MarshalMetrics(data)
		return errors.Join(err, post(next+"/v1/metrics", body))
	})
	if err := errors.Join(errConfig, errTraces, errMetrics); err != nil {
		return err
	}
	// With one config, both calls return the same receiver.
	_, errTraces = factory.CreateTraces(ctx, settings, config, traces)
	receiver, errMetrics := factory.CreateMetrics(ctx, settings, config, metrics)
	if err := errors.Join(errTraces, errMetrics, free.Close()); err != nil {
		return err
	}
	if err := receiver.Start(ctx, componenttest.NewNopHost()); err != nil {
		return err
	}
	fmt.Println("http://" + address)
	_, err = io.Copy(io.Discard, os.Stdin)
	return errors.Join(err, receiver.Shutdown(ctx))
}

func post(url string, body []byte) error {
	res, err := http.Post(url, "application/x-protobuf", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return errors.New(res.Status)
	}
	return nil
}
