"""Pure functions that analyze trees and records."""
