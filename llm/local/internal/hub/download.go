package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/estribo-go/estribo/llm"
)

// maxAttempts counts attempts in a row that brought no new bytes.
const maxAttempts = 4

// Download fetches f to the path dest, which appears only once it is whole and its checksum is right.
// It goes on from what an earlier call left. The caller must keep other processes away from dest.
func (r Repo) Download(ctx context.Context, f File, dest string, progress func(done int64)) error {
	if _, err := os.Stat(dest); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dest), 0o755); err != nil {
		return err
	}
	part, err := os.OpenFile(dest+".part", os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer part.Close()
	// What an earlier process left may be damaged, so a wrong checksum earns one fresh start.
	for range 2 {
		if err := r.fill(ctx, f, part, progress); err != nil {
			return err
		}
		sound, err := f.matches(part)
		if err != nil {
			return err
		}
		if sound {
			if err := errors.Join(part.Sync(), part.Close()); err != nil {
				return err
			}
			return os.Rename(part.Name(), dest)
		}
		if err := part.Truncate(0); err != nil {
			return err
		}
	}
	return failure(llm.ErrorRejected, "%q of %s does not match its checksum, and was discarded: check any proxy or HF_ENDPOINT", f.Path, r.Name)
}

// fill appends to part until it has f's size, for as long as attempts make headway.
func (r Repo) fill(ctx context.Context, f File, part *os.File, progress func(int64)) error {
	var furthest int64
	var last error
	for failures := 0; ; failures++ {
		have, err := part.Seek(0, io.SeekEnd)
		if err != nil || have >= f.Size {
			return err
		}
		if have > furthest {
			furthest, failures = have, 0
		}
		if failures == maxAttempts {
			return last
		}
		if last != nil {
			select {
			case <-time.After(r.Backoff << failures):
			case <-ctx.Done():
			}
		}
		last = r.fetch(ctx, f, part, have, progress)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if e, ok := errors.AsType[*llm.Error](last); last != nil && (!ok || e.Kind != llm.ErrorUnavailable) {
			return last
		}
	}
}

func (r Repo) fetch(ctx context.Context, f File, part *os.File, have int64, progress func(int64)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stall := time.AfterFunc(stallTimeout, cancel)
	defer stall.Stop()
	path := url.URL{Path: "/" + r.Name + "/resolve/" + f.Commit + "/" + f.Path}
	resp, err := r.get(ctx, r.Endpoint+path.EscapedPath(), have)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusPartialContent {
		have = 0
	}
	body := io.LimitReader(resp.Body, f.Size-have)
	buf := make([]byte, 256<<10)
	for have < f.Size {
		n, readErr := body.Read(buf)
		if _, err := part.WriteAt(buf[:n], have); err != nil {
			return err
		}
		have += int64(n)
		progress(have)
		stall.Reset(stallTimeout)
		if readErr != nil && have < f.Size {
			return failure(llm.ErrorUnavailable, "the download of %q from %s broke off at %d of %d bytes: run again to resume it", f.Path, r.Name, have, f.Size)
		}
	}
	return nil
}

func (f File) matches(part *os.File) (bool, error) {
	sum, want := sha256.New(), f.LFS.SHA256
	if want == "" {
		sum, want = sha1.New(), f.GitID
		fmt.Fprintf(sum, "blob %d\x00", f.Size)
	}
	_, err := io.Copy(sum, io.NewSectionReader(part, 0, f.Size+1))
	return hex.EncodeToString(sum.Sum(nil)) == want, err
}
