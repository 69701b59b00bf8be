package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"

	"github.com/estribo-go/estribo/bench/internal/workload"
)

// beMock prints its address, and serves until its parent closes its input.
func beMock() error {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(l.Addr())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	return workload.Serve(l)
}

func (b *bench) startMock() (stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "-mock")
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		_, err = fmt.Fscan(out, &b.server)
	}
	return func() { in.Close(); _ = cmd.Wait() }, err
}

func (b *bench) connections() (n float64, err error) {
	res, err := http.Get("http://" + b.server + "/connections")
	if err != nil {
		return 0, err
	}
	defer res.Body.Close()
	err = json.NewDecoder(res.Body).Decode(&n)
	return n, err
}
