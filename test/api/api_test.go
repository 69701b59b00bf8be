package api

import (
	"errors"
	"flag"
	"go/types"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

const module = "github.com/estribo-go/estribo"

var (
	update = flag.Bool("update", false, "add what is new to the baseline")
	// advice matches the constants whose values may change.
	advice  = regexp.MustCompile(`^local\.(Default|Tiny): value changed`)
	private = regexp.MustCompile(`/internal(/|$)|^/(examples|test|cmd)/`)
)

// load returns the public packages by their baselines' files, and every package by its path.
func load(t *testing.T) (public map[string]*types.Package, known importer) {
	// Only a package that is named is loaded whole, and a baseline needs that of all that it imports.
	names, err := exec.Command("go", "list", "-C", "../..", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: "../.."}, strings.Fields(string(names))...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the module does not build: ", err)
	}
	public, known = map[string]*types.Package{}, importer{}
	for _, p := range loaded {
		known[p.PkgPath] = p.Types
		if rest, ours := strings.CutPrefix(p.PkgPath, module); ours && !private.MatchString(rest) {
			public[filepath.Join("testdata", "estribo"+strings.ReplaceAll(rest, "/", "-")+".txt")] = p.Types
		}
	}
	return public, known
}

func TestTheAPIOnlyGrows(t *testing.T) {
	public, known := load(t)
	baselines, _ := filepath.Glob("testdata/*.txt")
	for _, file := range baselines {
		if public[file] == nil {
			t.Errorf("the package of %s is gone", file)
		}
	}
	for file, now := range public {
		broken, added := compare(t, file, now, known)
		switch {
		case len(broken) > 0:
			t.Errorf("%s would break programs:\n%s", now.Path(), strings.Join(broken, "\n"))
		case len(added) > 0 && *update:
			source, err := baselineOf(now)
			if err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(file, source, 0o644); err != nil {
				t.Fatal(err)
			}
		case len(added) > 0:
			t.Errorf("%s has grown; if that is meant for good, run with -update:\n%s", now.Path(), strings.Join(added, "\n"))
		}
	}
}

func compare(t *testing.T, file string, now *types.Package, known importer) (broken, added []string) {
	source, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, []string{"the package is new"}
	} else if err != nil {
		t.Fatal(err)
	}
	was, err := readBaseline(now.Path(), source, known)
	if err != nil {
		return []string{err.Error()}, nil
	}
	for _, change := range apidiff.Changes(was, now).Changes {
		if change.Compatible || advice.MatchString(now.Name()+"."+change.Message) {
			added = append(added, change.Message)
		} else {
			broken = append(broken, change.Message)
		}
	}
	return broken, added
}
