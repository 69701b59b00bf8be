package llm

// Error is a model's failure, after any retries. Its text says what to do and holds no credential.
type Error struct {
	Kind ErrorKind
	// Status is the HTTP status; zero if there was no response.
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// ErrorKind sorts failures by what can be done about them.
type ErrorKind string

// The kinds of failure.
const (
	ErrorConfig      ErrorKind = "config"      // a setting is missing or wrong; nothing was sent
	ErrorAuth        ErrorKind = "auth"        // the key was refused
	ErrorNotFound    ErrorKind = "not_found"   // no such model or route
	ErrorBilling     ErrorKind = "billing"     // out of credit or quota
	ErrorRateLimit   ErrorKind = "rate_limit"  // still limited after waiting
	ErrorUnavailable ErrorKind = "unavailable" // down, overloaded, stalled or cut off
	ErrorOverflow    ErrorKind = "overflow"    // the conversation does not fit; the runner compacts it
	ErrorRejected    ErrorKind = "rejected"    // any other refusal of the request, or an unreadable reply
)
