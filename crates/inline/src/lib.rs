//! Reads code given on a command line: Python, JavaScript, Perl, Ruby and SQL.
