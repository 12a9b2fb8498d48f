source "${PAGE%/*}/typescript.sh"
