source "${PAGE%/*}/mcp.sh"
# The install, which is not run here, ends with this.
seamgate init
