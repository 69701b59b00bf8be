package main

import (
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// contents returns the binary, the manual and the licences.
func contents(binary string, info *buildinfo.BuildInfo) ([]file, error) {
	program, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	notices, err := thirdPartyLicences(info)
	if err != nil {
		return nil, err
	}
	files := []file{{filepath.Base(binary), 0o755, program}, {"THIRD_PARTY_LICENSES", 0o644, notices}}
	manual, _ := filepath.Glob("docs/*") // the pattern is valid
	for _, path := range append([]string{"LICENSE", "README.md", "README.es.md"}, manual...) {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, file{filepath.ToSlash(path), 0o644, data})
	}
	return files, nil
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)([.-].*)?$`)

// licensedInRepository has the notice of each module whose tagged version came before its licence file.
var licensedInRepository = map[string]string{
	"github.com/nexus-rpc/nexus-proto-annotations": "MIT License, with the terms that this file has for github.com/nexus-rpc/sdk-go.\n" +
		"The repository added its text after v0.1.0:\n" +
		"https://github.com/nexus-rpc/nexus-proto-annotations/blob/835bd8d49cb45c8efa22614164b90335f7e56918/LICENSE",
}

// embedded has the notice of each module that carries other projects' code in compiled form.
var embedded = map[string]string{
	"github.com/klippa-app/go-pdfium": `It embeds PDFium, with the libraries that PDFium is built from. This file has the terms of the BSD 3-Clause, Apache 2.0
and MIT licences under other names. Each library's own text is in https://pdfium.googlesource.com/pdfium/+/main/third_party

PDFium               copyright The PDFium Authors                 BSD 3-Clause, and Apache 2.0
Abseil               copyright The Abseil Authors                 Apache 2.0
Anti-Grain Geometry  copyright Maxim Shemanarev                   the licence of its version 2.3
Brotli               copyright the Brotli Authors                 MIT
fast_float           copyright The fast_float authors             MIT
FreeType             copyright The FreeType Project               the FreeType License
ICU                  copyright Unicode, Inc.                      the Unicode License
libjpeg-turbo        copyright The libjpeg-turbo Project          BSD 3-Clause, and the IJG License
Little CMS           copyright Marti Maria Saguer                 MIT
OpenJPEG             copyright Université catholique de Louvain   BSD 2-Clause
zlib                 copyright Jean-loup Gailly and Mark Adler    the zlib License

Portions of this software are copyright The FreeType Project (www.freetype.org), and based on the work of the
Independent JPEG Group.`,
}

func thirdPartyLicences(info *buildinfo.BuildInfo) (text []byte, err error) {
	args := []string{"list", "-m", "-f", "{{.Path}} {{.Dir}}"}
	for _, module := range info.Deps {
		args = append(args, module.Path)
	}
	modules, err := exec.Command("go", args...).Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	for line := range strings.Lines("Go " + string(root) + string(modules)) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		before := len(text)
		for _, entry := range entries {
			if entry.IsDir() || !licenceName.MatchString(entry.Name()) {
				continue
			}
			licence, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			text = fmt.Appendf(text, "==== %s: %s\n\n%s\n\n", module, entry.Name(), licence)
		}
		if len(text) > before {
			if notice := embedded[module]; notice != "" {
				text = fmt.Appendf(text, "%s\n\n", notice)
			}
			continue
		}
		notice, known := licensedInRepository[module]
		if !known {
			return nil, fmt.Errorf("%s has no licence file: find its licence, and add it to licensedInRepository", module)
		}
		text = fmt.Appendf(text, "==== %s\n\n%s\n\n", module, notice)
	}
	return text, nil
}
