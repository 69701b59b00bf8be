# These two need a tool that fails when the client lacks a capability. Estribo has none: it falls back instead.
server:
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
