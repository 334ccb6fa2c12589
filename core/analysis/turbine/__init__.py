"""Which parent owed each shred?"""
