source "${PAGE%/*}/mcp.sh"
source "${PAGE%/*}/contain.sh"
source "${PAGE%/*}/accident.sh"
# The install, which is not run here, ends with this.
seamgate init
accident rm data/app.db
