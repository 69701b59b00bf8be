package httpcall

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/estribo-go/estribo"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/internal/text/spelling"
)

// Question holds what a reconcile request asks by. An answer that only repeats it proves nothing.
type Question struct {
	// Key is the idempotency key, if the request has it.
	Key    string
	Values []string
	// HasOutcome says that the tool reads the answer itself, so that one which is unclear here is passed on.
	HasOutcome bool
}

// Reconcile sends a request that asks whether an effect happened, and returns what a tool's Reconcile should.
// A 200 with a record is done. A 404, or a 200 that finds nothing, is not done. Anything else is no answer.
func (c *Client) Reconcile(ctx context.Context, req Request, q Question) (_ estribo.Content, done bool, _ error) {
	// A redirect may lead to a login page, whose 200 says nothing about the effect.
	req.Write = true
	var none estribo.Content
	hide := newScrubber(req)
	res, err := c.send(ctx, req, hide)
	if err != nil {
		return none, false, err
	}
	defer res.Body.Close()
	switch {
	case res.StatusCode == http.StatusNotFound:
		return none, false, nil
	case res.StatusCode != http.StatusOK:
		err := failure(res, failureText(res, hide), true, hide)
		return none, false, fmt.Errorf("the reconcile check answered neither 200 nor 404: %w", err)
	case req.Method == http.MethodHead:
		content, err := result(res, true, hide)
		return content, true, err
	}
	content, _ := read(res, true)
	if jsonx.Valid(content.Text) {
		if f := q.judge(gjson.Parse(content.Text)); f != unclear || q.HasOutcome {
			return estribo.Content{Text: hide.result(content.Text)}, f != absent, nil
		}
	}
	return none, false, errUnclear
}

var errUnclear error = estribo.Feedback("the reconcile check answered 200 with neither a JSON record nor an empty list")

// finding is what an answer shows of an effect.
type finding int

const (
	unclear finding = iota
	found
	absent
)

// These match the words of a member's name, and the last four its value.
var (
	envelope = regexp.MustCompile(`^(meta|metadata|links?|href|url|self|object|kind|type|code|status code|message|msg|` +
		`detail|warnings|included|query|filters?|sort|order by|limit|offset|start|size|took|time|timestamp|version|` +
		`(api|odata) \w+|livemode|etag|(request|trace|correlation|debug) id|has \w+|(next|prev|previous|first|last)( \w+)?|` +
		`(\w+ )?(pages?|paging|pagination|cursor)( \w+)?)$`)
	counter = regexp.MustCompile(`^((\w+ )?count|total( (items|results|size|records|elements))?|found|exists?)$`)
	problem = regexp.MustCompile(`^err(ors?)? ?(code|no|message|msg|description|type|reason)?$`)
	signIn  = regexp.MustCompile(`^(log ?in|sign ?in) (ur[il]|link|required)$`)
	status  = regexp.MustCompile(`^(status|state|result|estado|resultado)$`)
	fine    = regexp.MustCompile(`^(?i:ok|success|200)$`)
	paid    = regexp.MustCompile(`^(?i:paid|captured|confirmed|settled|refunded|shipped)$`)
	failed  = regexp.MustCompile(`\b(not|no|none|unknown|missing|fail\w*|error|declined|refused|rejected|denied|` +
		`cancell?ed|voided|expired|unpaid|unauthori\w+|[45]\d\d|(rechaz|cancel|anul|deneg)ad[oa]|fallid[oa])\b`)
	notThere = regexp.MustCompile(`(?i)\b(not[ _]?found|no such|not exist|unauthori[sz]ed|forbidden|no (se )?(encontr|existe))`)
)

func (q Question) judge(v gjson.Result) finding {
	switch {
	case v.IsObject():
		return q.judgeObject(v, false)
	case v.IsArray():
		f := absent
		for _, item := range v.ForEach {
			if f = unclear; item.Str != "" || item.Num != 0 || item.IsObject() && q.judgeObject(item, true) == found {
				return found
			}
		}
		return f
	case v.Type == gjson.String:
		return unclear
	case v.Bool():
		return found
	}
	return absent
}

// judgeObject tells a record from the envelope of a search. Where it could be either, it is unclear. One that is
// in a list, or has an id, is a record whatever else it lacks.
func (q Question) judgeObject(v gjson.Result, isRecord bool) finding {
	var facts, blanks, doubts, echoes int
	// refusing says that the object reads as an error, and missing that it says outright that nothing was found.
	var denied, refusing, missing bool
	for key, value := range v.ForEach {
		name, text := spelling.Words(key.Str), value.String()
		isBlank := slices.Contains([]string{"", "0", "false", "[]", "{}"}, text)
		isStatus := status.MatchString(name) && value.Type != gjson.JSON
		refusing = refusing || signIn.MatchString(name) || notThere.MatchString(jsonx.Cut(value.Str, 200)) ||
			(name == "code" || name == "status code") && value.Int() >= 400 && value.Int() < 600
		switch {
		case problem.MatchString(name):
			if !isBlank && !fine.MatchString(text) {
				return unclear
			}
		case name == "ok" || name == "success":
			if isBlank {
				return unclear
			}
		case isStatus && failed.MatchString(spelling.Words(text)):
			return unclear
		case envelope.MatchString(name), isStatus && fine.MatchString(text):
		case counter.MatchString(name) && isBlank:
			denied, missing = true, missing || value.Type == gjson.False
		case !isBlank && (text == q.Key || slices.Contains(q.Values, text)):
			echoes++
		case q.Key != "" && strings.HasPrefix(name, "idempoten") && value.Str != "":
			return unclear // another effect's: the backend has ignored the filter
		case value.Str != "" || value.Type == gjson.Number:
			facts, isRecord = facts+1, isRecord || name == "id" || name == "uuid" || isStatus && paid.MatchString(text)
		case value.Type == gjson.False || value.Type == gjson.String:
			doubts++ // as in {"paid": false}
		default:
			switch q.judge(value) {
			case found:
				facts++
			case absent:
				blanks++
			default:
				doubts++
			}
		}
	}
	// A message beside a mere echo is likely to say that there is no such thing.
	shown := facts > 0 || echoes > 0 && !v.Get("message").Exists() && !v.Get("detail").Exists()
	switch {
	case shown && !missing && (isRecord || blanks+doubts == 0 && !denied && !refusing):
		return found
	case facts+doubts == 0 && (denied || blanks > 0 && echoes == 0):
		return absent
	}
	return unclear
}
