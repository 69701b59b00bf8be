package mcptool

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/estribo-go/estribo/internal/sys/childproc"
)

// process is a running program, and the SDK's connection to it. The SDK's own transport tells neither
// whether a request was written nor what the reply's text was, and gives up at a stray line of output.
type process struct {
	stdin, stdout *os.File
	log           tail
	kill          func()
	exited        chan struct{}
	status        string

	// lines is the program's output. Once it is closed, readErr says why.
	lines   chan []byte
	readErr error
	// rest is what has yet to be read of the latest line.
	rest    []byte
	doubted []doubted

	writing sync.Mutex
	waiting sync.Map // of jsonrpc.ID to *tap
}

func (p *program) open() (link, error) {
	childIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	stdout, childOut, err := os.Pipe()
	if err != nil {
		stdin.Close()
		return nil, err
	}
	defer childOut.Close()
	running := &process{stdin: stdin, stdout: stdout, lines: make(chan []byte), exited: make(chan struct{})}
	cmd := exec.Command(p.command[0], p.command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = p.dir, p.env, childIn, childOut, &running.log
	cmd.WaitDelay = 200 * time.Millisecond // a child of its own may hold standard error open
	started := make(chan error)
	go running.supervise(cmd, started)
	if err := <-started; err != nil {
		stdin.Close()
		stdout.Close()
		return nil, fmt.Errorf("could not be started; install it, or correct the command: %w", err)
	}
	go running.readLines()
	return running, nil
}

func (p *process) readLines() {
	defer close(p.lines)
	scanner := bufio.NewScanner(p.stdout)
	scanner.Buffer(nil, maxMessage)
	for scanner.Scan() {
		p.lines <- bytes.Clone(scanner.Bytes())
	}
	p.readErr = scanner.Err()
}

func (p *process) supervise(cmd *exec.Cmd, started chan<- error) {
	defer close(p.exited)
	var err error
	p.kill, err = childproc.Start(cmd)
	if started <- err; err == nil {
		_ = cmd.Wait() // ProcessState has it
		p.status = cmd.ProcessState.String()
		p.kill()
	}
}

func (p *process) Connect(context.Context) (mcp.Connection, error) { return p, nil }
func (p *process) SessionID() string                               { return "" }

func (p *process) Read(context.Context) (jsonrpc.Message, error) {
	if m, ok := p.next(); ok {
		if response, ok := m.Message.(*jsonrpc.Response); ok {
			if t, ok := p.waiting.LoadAndDelete(response.ID); ok {
				t.(*tap).note(func(x *exchange) { x.reply = asReply(m.text) })
			}
		}
		return m.Message, nil
	}
	if errors.Is(p.readErr, bufio.ErrTooLong) {
		return nil, errors.New("a message from the server is over the limit of 32 MB")
	}
	return nil, io.EOF
}

func (p *process) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	t := new(tap)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		t = tapOf(ctx)
		p.waiting.Store(request.ID, t)
		context.AfterFunc(ctx, func() { p.waiting.Delete(request.ID) })
	}
	deadline, _ := ctx.Deadline()
	_ = p.stdin.SetWriteDeadline(deadline) // pipes on Windows have none
	n, err := p.stdin.Write(append(data, '\n'))
	if n > 0 {
		t.note(func(x *exchange) { x.sent = true })
	}
	if err != nil {
		p.stdin.Close() // nothing can follow half a message
	}
	return err
}

// Close asks the program to exit, in the way that the specification gives, and makes sure of it.
func (p *process) Close() error {
	p.stdin.Close()
	p.awaitExit(time.Second)
	p.stop()
	return nil
}

func (p *process) stop() {
	p.kill()
	<-p.exited
	p.stdin.Close()
	p.stdout.Close()
	for range p.lines { // the SDK may have stopped reading
	}
}

func (p *process) awaitExit(patience time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(patience):
		return false
	}
}

func (p *process) explain(err error) error {
	timedOut := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
	if !timedOut && p.awaitExit(time.Second) {
		err = fmt.Errorf("the program ended (%s): %w", p.status, err)
	}
	if log := p.log.String(); log != "" {
		err = fmt.Errorf("%w; it last wrote: %q", err, log)
	}
	return err
}

// tail keeps the last lines of a program's diagnostics.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const kept = 2000
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, data...); len(t.data) > kept {
		// Cut between words, since half of a secret would not be recognized.
		rest := t.data[len(t.data)-kept:]
		if i := bytes.IndexAny(rest, " \n"); i >= 0 {
			rest = rest[i:]
		}
		t.data = bytes.Clone(rest)
	}
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(bytes.TrimSpace(t.data))
}
