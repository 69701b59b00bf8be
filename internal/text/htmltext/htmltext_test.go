package htmltext

import (
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	for source, want := range map[string]string{
		"<title>T</title><style>p{}</style><h2>A &amp; B</h2><p>one <b>two</b>s\n three<br>four": "T\n\n## A & B\n\none twos three\nfour",
		"<ol start=3><li>a<li><li><p>b</ol><ul><li>c</ul>":                                       "3. a\n\n5. b\n\n- c",
		"<table><tr><th>a<th>b<tr><td><p>1<td><tr><td>2<td>3</table>":                            "| a | b\n| 1 |\n| 2 | 3",
		`<a href="/x">go</a> <a href="javascript:f()">no</a> <img alt="chart">`:                  "go </x> no [image: chart]",
		`seen<p hidden>a</p><i style="DISPLAY: none">b</i><!-- c -->`:                            "seen",
		"<pre>a\n  b</pre>10<sup>6</sup>":                                                        "a\n  b\n\n10^6",

		"<table><tr><td rowspan=2>a<td>1<td rowspan=3>z<tr><td>2<tr><td>b</table>":   "| a | 1 | z\n| a | 2 | z\n| b | | z",
		"<table><tr><th colspan=3>T<tr><td colspan=2>a<td>b<tr><td>c<td colspan=2>d": "| T\n| a | a | b\n| c | d | d",
		"<table><thead><tr><th rowspan=0 colspan=2>a<th>b<tr><th>c<tbody><tr><td>d":  "| a | a | b\n| a | a | c\n| d",
		"<table><tr><td rowspan=2><table><tr><td>i</table><td>a<tr><td>b</table>":    "|\n| i\n| a\n| \\| i | b",
		"<table><tr><td>S|M<td><pre>1\n2</pre><td hidden>x<td colspan=x>3</table>":   `| S\|M | 1 2 | 3`,

		"Now <del><b>$</b>9 each</del><ins>$5</ins>, <s>a<p>b</p></s>c":                              "Now ~~$9 each~~$5, ~~a~~\n\n~~b~~\n\nc",
		`<i style="TEXT-DECORATION: underline line-through">9</i> <i class="a line-through">8</i> 5`: "~~9 8~~ 5",
		"<style>/* a, */ .c3,b.x{text-decoration:line-through} .was .p{text-decoration:line-through}</style>" +
			"<i class=c3>9</i> <i class='x p'>5</i> <b class=x>8</b>": "~~9~~ 5 ~~8~~",
		"<table><tr style='text-decoration:line-through'><td rowspan=2>a<td>9<tr><td>5": "| ~~a~~ | ~~9~~\n| ~~a~~ | 5",
		"<style>#w, .card .was .p, p>b.x.y {text-decoration:line-through}</style><i id=w>9</i> 1 <b class='x y'>2</b>" +
			"<div class=card><i class=p>3</i><p class=was><u><i class=p>8</i></u> 4 <b class='y x'>7</b>": "~~9~~ 1 2\n3\n\n~~8~~ 4 ~~7~~",

		"<ol><li value=7>a<ol type=a><li>b<li>c</ol><li>d<ol type=I start=4><li>e</ol></ol>": "7. a\n  a. b\n  b. c\n8. d\n  IV. e",
		"<ol reversed><li>a<li>b</ol>": "2. a\n1. b",
		"<input type=checkbox checked>a <input type=RADIO>b <input value=9><input type=hidden value=x>": "[x] a [ ] b 9",
		"<table><tr><td>a<td><svg aria-label=Yes></svg><td><svg><title>No</title><text>x</text></svg>":  "| a | [image: Yes] | [image: No]",
	} {
		if got, err := Text(source); got != want || err != nil {
			t.Errorf("%s\ngot  %q, %v\nwant %q", source, got, err, want)
		}
	}
	if _, err := Text(strings.Repeat("<div>", 100000)); err == nil {
		t.Error("endless nesting was read")
	}
	wide := "<table><tr><td rowspan=0 colspan=1000>" + strings.Repeat("x", 200) + strings.Repeat("<tr>", 10000)
	if _, err := Text(wide); err == nil {
		t.Error("a cell was repeated without end")
	}
}
