package clickhouse

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/klauspost/compress/gzip"
)

const connectLimit = 10 * time.Second

// link runs queries. It heeds their Body, Input, Result and OnResult.
type link interface {
	Do(context.Context, ch.Query) error
	Close() error
}

// connect names no database, since ours may not exist yet.
func (u *URL) connect(ctx context.Context) (link, error) {
	if u.http {
		transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connectLimit}).DialContext, IdleConnTimeout: time.Second}
		return &httpLink{URL: u, transport: transport}, nil
	}
	options := ch.Options{
		Address: u.address, User: u.user, Password: u.password, Database: "system", ClientName: "sqltime",
		Compression: ch.CompressionLZ4, DialTimeout: connectLimit, HandshakeTimeout: connectLimit,
	}
	if u.secure {
		options.TLS = &tls.Config{}
	}
	client, err := ch.Dial(ctx, options)
	if err != nil {
		return nil, err
	}
	return client, nil
}

// httpLink sends the same blocks of columns over HTTP.
type httpLink struct {
	*URL
	transport *http.Transport
	block     proto.Buffer
	zipper    *gzip.Writer
}

func (l *httpLink) Close() error {
	l.transport.CloseIdleConnections()
	return nil
}

func (l *httpLink) Do(ctx context.Context, q ch.Query) error {
	request, err := l.request(ctx, q)
	if err != nil {
		return err
	}
	response, err := l.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 1000)) // the status says enough
		return fmt.Errorf("%s: %s", response.Status, text)
	}
	for r := proto.NewReader(response.Body); q.Result != nil; {
		var block proto.Block
		if err := block.DecodeRawBlock(r, 0, q.Result); errors.Is(err, io.EOF) && block.Columns == 0 {
			break
		} else if err != nil {
			return fmt.Errorf("its answer is cut short, or is not ClickHouse's: %w", err)
		}
		if err := q.OnResult(ctx, block); err != nil {
			return err
		}
	}
	return nil
}

func (l *httpLink) request(ctx context.Context, q ch.Query) (*http.Request, error) {
	// Without waiting, an error would come in the middle of a result.
	to, params := url.URL{Scheme: "http", Host: l.address, Path: "/"}, url.Values{"wait_end_of_query": {"1"}, "default_format": {"Native"}}
	if l.secure {
		to.Scheme = "https"
	}
	var body bytes.Buffer
	if l.zipper == nil {
		l.zipper, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	}
	l.zipper.Reset(&body)
	l.block.Reset()
	if len(q.Input) == 0 {
		l.block.PutRaw([]byte(q.Body))
	} else {
		params.Set("query", strings.TrimSuffix(q.Body, "VALUES")+"FORMAT Native")
		if err := (proto.Block{Columns: len(q.Input), Rows: q.Input[0].Data.Rows()}).EncodeRawBlock(&l.block, 0, q.Input); err != nil {
			return nil, err
		}
	}
	_, _ = l.zipper.Write(l.block.Buf) // to memory
	_ = l.zipper.Close()
	to.RawQuery = params.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), &body)
	if err == nil {
		request.SetBasicAuth(l.user, l.password)
		request.Header.Set("Content-Encoding", "gzip")
	}
	return request, err
}

// field is an expression of a SELECT, and where its value goes: to a *string or an *int64.
type field struct {
	expression string
	to         any
}

// selectRows calls each after setting the fields from a row. rest follows the list of expressions.
func selectRows(ctx context.Context, l link, fields []field, rest string, each func()) error {
	var list []string
	var results proto.Results
	for i, f := range fields {
		var column proto.ColResult = &proto.ColInt64{}
		cast := "toInt64(%s) AS c%d"
		if _, isText := f.to.(*string); isText {
			column, cast = &proto.ColStr{}, "CAST(%s AS String) AS c%d"
		}
		list, results = append(list, fmt.Sprintf(cast, f.expression, i)), append(results, proto.ResultColumn{Name: fmt.Sprint("c", i), Data: column})
	}
	return l.Do(ctx, ch.Query{Body: "SELECT " + strings.Join(list, ", ") + " " + rest, Result: results, OnResult: func(_ context.Context, block proto.Block) error {
		for row := range block.Rows {
			for i, f := range fields {
				if text, isText := f.to.(*string); isText {
					*text = results[i].Data.(*proto.ColStr).Row(row)
				} else {
					*f.to.(*int64) = results[i].Data.(*proto.ColInt64).Row(row)
				}
			}
			each()
		}
		return nil
	}})
}

// brief keeps the first line of a server's error, which may go on with a stack trace.
func brief(err error) error {
	if err == nil {
		return nil
	}
	line, _, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
	return errors.New(line[:min(len(line), 400)])
}
