// This program does the workload on bare net/http.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo/bench/internal/client"
	"github.com/estribo-go/estribo/bench/internal/workload"
)

func main() { client.Main(setUp) }

// setUp is the least that net/http can do: each message is encoded once, and nothing is checked or recorded.
func setUp(_ context.Context, job workload.Job) (client.Run, error) {
	pool, url := client.Pooled(job), job.BaseURL()+"/chat/completions"
	head := fmt.Appendf(nil, `{"model":"mock","stream":%t,"tools":[`, job.Mode != workload.Whole)
	for _, name := range workload.Tools {
		head = fmt.Appendf(head, `{"type":"function","function":{"name":%q,"description":%q,"parameters":%s}},`, name, workload.Description, workload.Schema)
	}
	head = fmt.Appendf(head[:len(head)-1], `],"messages":[{"role":"system","content":%q},{"role":"user","content":%q}`, workload.System, workload.Prompt)
	return func(ctx context.Context) (string, error) {
		body := bytes.Clone(head)
		for {
			body = append(body, "]}"...)
			reply, err := post(ctx, pool, url, body, job.Mode)
			if err != nil || reply.tool == "" {
				return string(reply.text), err
			}
			var arguments workload.Arguments
			if err := json.Unmarshal(reply.text, &arguments); err != nil {
				return "", err
			}
			result, _ := json.Marshal(workload.Result(arguments))
			body = fmt.Appendf(body[:len(body)-2],
				`,{"role":"assistant","tool_calls":[{"id":%q,"type":"function","function":{"name":%q,"arguments":%q}}]},{"role":"tool","tool_call_id":%[1]q,"content":%[4]s}`,
				reply.id, reply.tool, reply.text, result)
		}
	}, nil
}

type floorReply struct {
	id, tool string
	text     []byte
}

func (r *floorReply) add(message gjson.Result) {
	call := message.Get("tool_calls.0")
	if !call.Exists() {
		r.text = append(r.text, message.Get("content").Str...)
		return
	}
	if r.id == "" {
		r.id, r.tool = call.Get("id").Str, call.Get("function.name").Str
	}
	r.text = append(r.text, call.Get("function.arguments").Str...)
}

func post(ctx context.Context, pool *http.Client, url string, body []byte, mode workload.Mode) (reply floorReply, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer key")
	res, err := pool.Do(req)
	if err != nil {
		return reply, err
	}
	defer res.Body.Close()
	if mode == workload.Whole {
		data, err := io.ReadAll(res.Body)
		reply.add(gjson.GetBytes(data, "choices.0.message"))
		return reply, err
	}
	lines := bufio.NewScanner(res.Body)
	for lines.Scan() {
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok {
			reply.add(gjson.GetBytes(data, "choices.0.delta"))
		}
	}
	return reply, lines.Err()
}
