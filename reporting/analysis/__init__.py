"""What results say: findings, support, changes and totals."""
