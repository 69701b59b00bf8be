package documenttool

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// host is one entry of the list: a name, or a range of addresses.
type host struct {
	written   string
	name      string // starts with a dot where it stands for subdomains
	addresses netip.Prefix
	port      string // empty for any
}

type hostList []host

var hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

func parseHosts(entries []string) (hosts hostList, err error) {
	for _, entry := range entries {
		h, ok := parseHost(entry)
		if !ok {
			err = errors.Join(err, fmt.Errorf("document: hosts: %q is not a host; write docs.example.com, *.example.com, "+
				"127.0.0.1:8080 or 10.1.0.0/16, with no scheme or path", entry))
		}
		hosts = append(hosts, h)
	}
	return hosts, err
}

func parseHost(entry string) (h host, ok bool) {
	h.written = entry
	if addresses, err := netip.ParsePrefix(entry); err == nil {
		h.addresses = addresses
		return h, true
	}
	name := strings.Trim(entry, "[]")
	if before, port, err := net.SplitHostPort(entry); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return h, false
		}
		name, h.port = before, strconv.FormatUint(number, 10)
	}
	if address, err := netip.ParseAddr(name); err == nil {
		h.addresses = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		return h, true
	}
	name = plainName(name)
	h.name = strings.TrimPrefix(name, "*")
	return h, hostName.MatchString(name)
}

// plainName spells a name as DNS will be asked for it.
func plainName(name string) string {
	if ascii, err := idna.Lookup.ToASCII(name); err == nil {
		name = ascii
	}
	return strings.TrimSuffix(strings.ToLower(name), ".")
}

func (hosts hostList) String() string {
	written := make([]string, len(hosts))
	for i, h := range hosts {
		written[i] = h.written
	}
	return strings.Join(written, ", ")
}

// names reports whether a URL's host is listed.
func (hosts hostList) names(u *url.URL) bool {
	name, port := plainName(u.Hostname()), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	address, err := netip.ParseAddr(u.Hostname())
	return slices.ContainsFunc(hosts, func(h host) bool {
		switch {
		case h.port != "" && h.port != port:
			return false
		case err == nil:
			return h.addresses.Contains(address.Unmap())
		}
		return h.name != "" && (name == h.name || h.name[0] == '.' && strings.HasSuffix(name, h.name))
	})
}

// reaches reports whether a listed name may be dialed at the address that it resolved to.
func (hosts hostList) reaches(name string, to netip.AddrPort) bool {
	address, port := to.Addr().Unmap(), strconv.Itoa(int(to.Port()))
	return public(address) || slices.ContainsFunc(hosts, func(h host) bool {
		local := h.name == "localhost" && plainName(name) == h.name && address.IsLoopback()
		return (h.port == "" || h.port == port) && (local || h.addresses.Contains(address))
	})
}

func public(address netip.Addr) bool {
	// Where a gateway translates IPv6 to IPv4, the address that counts is the one inside.
	if netip.MustParsePrefix("64:ff9b::/96").Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	special := []string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
		"::/96", "64:ff9b:1::/48", "2001::/32", "2002::/16", "fec0::/10",
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() && address.Zone() == "" &&
		!slices.ContainsFunc(special, func(block string) bool { return netip.MustParsePrefix(block).Contains(address) })
}
