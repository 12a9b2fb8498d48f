source "${PAGE%/*}/mcp.sh"
source "${PAGE%/*}/contain.sh"
# The install, which is not run here, ends with this.
seamgate init
