// Package estribotest tests agents with no provider: a scripted model, a drill of an agent's writing tools,
// cases for its policy, the replay of exported runs, and a conformance suite for model adapters. Where no model is
// called, the agent must still have one: Script with no turns will do.
//
//	agent.Model = estribotest.Script(t,
//		estribotest.Call("search_gifts", `{"query":"mug"}`),
//		estribotest.Answer(`{"gifts":[{"id":"G-1"}]}`),
//	)
package estribotest
