"""What every package needs: errors, files, names, random streams and kernels."""
