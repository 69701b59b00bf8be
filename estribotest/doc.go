// Package estribotest tests agents with no provider: a scripted model, a drill of an agent's writing tools,
// the replay of exported runs, and a conformance suite for model adapters.
//
//	agent.Model = estribotest.Script(t,
//		estribotest.Call("search_gifts", `{"query":"mug"}`),
//		estribotest.Answer(`{"gifts":[{"id":"G-1"}]}`),
//	)
package estribotest
