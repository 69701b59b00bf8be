package sqltool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/estribo-go/estribo/internal/sys/pgurl"
	"github.com/estribo-go/estribo/internal/text/jsonx"
	"github.com/estribo-go/estribo/tools/internal/arguments"
)

const readOnlyCode = "25006"

type postgres struct{ pool *pgxpool.Pool }

func openPostgres(url string) (backend, error) {
	config, err := pgurl.Parse(url)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	return postgres{pool}, nil
}

func (p postgres) close() { p.pool.Close() }

// with lends out a connection in a transaction. That of a read is read-only, and never committed: a
// setting that the query changes does not outlive it.
func (p postgres) with(ctx context.Context, q *query, use func(*pgconn.PgConn) error) error {
	begin := "begin read only"
	if q.writes {
		begin = "begin; set constraints all immediate" // so that the commit has nothing left to refuse
	}
	begin += "; set local standard_conforming_strings = on"
	if deadline, ok := ctx.Deadline(); ok {
		// The server then stops by itself, even if this process is killed.
		begin += fmt.Sprintf("; set local statement_timeout = %d", min(max(0, time.Until(deadline).Milliseconds())+1000, 1<<31-1))
	}
	for tries := p.pool.Config().MaxConns; ; tries-- {
		pooled, err := p.pool.Acquire(ctx)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		conn := pooled.Conn().PgConn()
		if err = conn.Exec(ctx, begin).Close(); err != nil && conn.IsClosed() && tries > 0 {
			pooled.Release() // the server has dropped this one since its last use
			continue
		}
		defer pooled.Release() // which closes a connection that is still in a transaction
		if err == nil {
			conn.Frontend().SetMaxBodyLen(maxResult)
			err = use(conn)
			_ = conn.Exec(ctx, "rollback").Close()
		}
		return err
	}
}

// asJSON has the server encode each row, so that numbers stay exact and every type is covered. As a
// subquery, a statement cannot have a WITH that writes, nor an INTO.
func asJSON(q *query) string {
	if q.writes {
		return "with estribo_row as (" + q.text + "\n) select row_to_json(estribo_row.*) from estribo_row"
	}
	return "select row_to_json(estribo_row.*) from (" + q.text + "\n) estribo_row"
}

func prepare(ctx context.Context, conn *pgconn.PgConn, text string, q *query) (*pgconn.StatementDescription, error) {
	types := make([]uint32, len(q.parameters))
	for _, i := range q.nullTests {
		types[i] = pgtype.TextOID
	}
	statement, err := conn.Prepare(ctx, "", text, types)
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return statement, err
	}
	message := refusal.Message
	for i, name := range slices.Backward(q.parameters) {
		message = strings.ReplaceAll(message, fmt.Sprintf("$%d", i+1), ":"+name)
	}
	if refusal.Code == "42P18" || refusal.Code == "42P08" {
		message += "; add a cast, as in :name::text"
	}
	return nil, fmt.Errorf("the query is not valid: %s", message)
}

func (p postgres) check(ctx context.Context, q *query) error {
	return p.with(ctx, q, func(conn *pgconn.PgConn) error {
		statement, err := prepare(ctx, conn, q.text, q)
		if err != nil {
			return err
		}
		var columns []string
		for _, field := range statement.Fields {
			columns = append(columns, field.Name)
		}
		if err := q.checkColumns(columns); err != nil {
			return err
		}
		if _, err = prepare(ctx, conn, asJSON(q), q); err != nil && !q.writes && !conn.IsClosed() {
			return errWrites
		}
		return err
	})
}

func (p postgres) run(ctx context.Context, q *query, values []string, out *rows) error {
	err := p.with(ctx, q, func(conn *pgconn.PgConn) error {
		statement, err := prepare(ctx, conn, asJSON(q), q)
		if err != nil {
			return err
		}
		parameters := make([][]byte, len(values))
		for i, value := range values {
			if value != "" {
				parameters[i] = []byte(parameterText(value, statement.ParamOIDs[i]))
			}
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		result := conn.ExecPrepared(ctx, "", parameters, nil, nil)
		for first := true; err == nil && result.NextRow(); first = false {
			if err = out.add(result.Values()[0]); err == nil && first {
				err = q.checkColumns(keys(string(result.Values()[0])))
			}
		}
		if err != nil {
			stop() // or Close would read all the other rows
			_, _ = result.Close()
			return err
		}
		if _, err = result.Close(); err != nil || !q.writes {
			return err
		}
		return out.commit(func() error { return conn.Exec(ctx, "commit").Close() })
	})
	if _, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return errTooLarge
	}
	// Class 22 is for bad data, and 23 for a constraint. A syntax error at this point is in a value, such as a tsquery.
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if ok && q.writes && refusal.Code == readOnlyCode {
		p.pool.Reset() // after a switchover, only a new connection finds the primary
	}
	if ok && (strings.HasPrefix(refusal.Code, "22") || strings.HasPrefix(refusal.Code, "23") || refusal.Code == "42601") {
		return badValue(refusal.Message)
	}
	return err
}

func keys(object string) (names []string) {
	for _, member := range jsonx.Members(object) {
		names = append(names, member.Name)
	}
	return names
}

// parameterText writes a JSON value as the server reads a parameter of the given type.
func parameterText(value string, oid uint32) string {
	switch {
	case oid == pgtype.JSONOID || oid == pgtype.JSONBOID:
		return value
	case value[0] == '[' && oid != pgtype.TextOID && oid != pgtype.VarcharOID:
		return arrayText(value)
	}
	return arguments.Text(value)
}

func arrayText(list string) string {
	items := jsonx.Items(list)
	for i, item := range items {
		switch {
		case item == "null":
		case item[0] == '[':
			items[i] = arrayText(item)
		default:
			items[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(arguments.Text(item)) + `"`
		}
	}
	return "{" + strings.Join(items, ",") + "}"
}
